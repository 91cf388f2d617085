public inherited sharing class Pricing {
    public static Decimal total(Rental__c rental) {
        return rental.Days__c * dailyRate(rental.Equipment__c);
    }

    private static Decimal dailyRate(Id equipmentId) {
        return [SELECT Daily_Rate__c FROM Equipment__c WHERE Id = :equipmentId WITH SYSTEM_MODE].Daily_Rate__c;
    }
}
