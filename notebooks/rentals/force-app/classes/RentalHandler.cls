public inherited sharing class RentalHandler {
    public static void price(List<Rental__c> rentals) {
        for (Rental__c rental : rentals) {
            rental.Total__c = Pricing.total(rental);
        }
    }
}
